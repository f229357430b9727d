"""Read earlier chats with Claude, ChatGPT and Claude Code."""
