"""Filing: how a reader takes unread passages into the contexts, logs and task list."""
