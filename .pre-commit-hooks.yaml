- id: vault-validate
  name: Check the ContextOS vault
  description: Runs `vault validate` on the whole vault, since one note can break another's links.
  entry: contextos validate
  language: python
  pass_filenames: false
  always_run: true
