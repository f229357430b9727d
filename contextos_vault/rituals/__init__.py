"""Run rituals, which are lists of steps such as the morning briefing or the end of the week.

A step is an action, which runs by itself, or a judgement, which waits for an answer. `runner` runs
the steps, `questions` records what waits, `answers` applies an answer, and `records` stores each
run. `service` is the entry point.
"""
