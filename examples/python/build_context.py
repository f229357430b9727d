"""Add items to a vault, then build a context within a token budget for any model."""

from tempfile import TemporaryDirectory

from contextos_vault import Vault

question = "When does the Lisbon office open, and who runs it?"

with TemporaryDirectory() as folder:
    vault = Vault.open(folder)
    vault.add("The Lisbon office opens on 4 May.", title="Opening", date="2026-03-02")
    vault.add("Marta runs the Lisbon office.", title="Staff", date="2026-03-09", pinned=True)
    vault.add("Invoices are due within 30 days.", title="Terms", tags=["finance"])

    context = vault.context(question, budget=200)

# Plain text: send it with whichever client you use.
prompt = f"Answer from these notes, and cite them.\n\n{context.text}\nQuestion: {question}"
print(prompt)
print(f"\nThe notes take {context.tokens} of {context.budget} tokens.")
