"""Read what the notes mean: domains, projects, facts, logs, tasks, meetings and people."""
