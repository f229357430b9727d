"""File unread passages into the contexts, logs and task list.

A reader, who is a person or a model, is shown passages (`question`) and answers with operations
(`operation`). Each is checked against its passage (`trust`), applied (`filer`), and recorded so
that it can be taken back (`changes`).
"""
