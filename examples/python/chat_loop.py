"""Hold a conversation whose memory is a vault. It needs no model: `reply` stands in for one."""

import asyncio
from tempfile import TemporaryDirectory

from contextos_vault import Vault

MESSAGES = [
    "My sister Ana is allergic to walnuts.",
    "I am planning a dinner for Saturday.",
    "There will be six of us.",
    "We start at seven.",
    "What is Ana allergic to?",
]


async def reply(prompt: str) -> str:
    """Send the prompt to your model here, and return its answer."""
    return "Noted."


async def chat(vault: Vault, session: str) -> None:
    for message in MESSAGES:
        context = await vault.acontext(message, session=session, budget=150)
        prompt = f"{context.text}\nuser: {message}"
        answer = await reply(prompt)
        await vault.aadd(message, session=session, role="user")
        await vault.aadd(answer, session=session, role="assistant")
    print(prompt)


with TemporaryDirectory() as folder:
    vault = Vault.open(folder)
    vault.add("My friend Ana is allergic to cats.", session="somebody else")
    asyncio.run(chat(vault, "dinner"))
