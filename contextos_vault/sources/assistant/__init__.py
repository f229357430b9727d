"""Earlier chats with Claude, ChatGPT and Claude Code."""
