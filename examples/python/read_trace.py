"""Read the trace of a context: why each passage is in or out, and where the time went."""

from tempfile import TemporaryDirectory

from contextos_vault import Vault

with TemporaryDirectory() as folder:
    vault = Vault.open(folder)
    vault.add("Refunds are paid within 14 days of a return.", title="Policy", pinned=True)
    vault.add("Refunds are paid within 14 days of a return!", title="Chat")
    vault.add("An audit looked at how refunds are paid. " * 30, title="Audit")

    trace = vault.context("When are refunds paid?", budget=100).trace

for one in trace.candidates:
    verdict = "in" if one.included else "out"
    place = f"{one.path}:{one.line}"
    print(f"{verdict:3} {place:18} score {one.score:.2f} {one.tokens:4} tokens  {one.reason}")

print("Tokens by category:", trace.shares)
print("Seconds by stage:", trace.seconds)
