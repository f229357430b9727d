format: 1
timezone: {{timezone}}
me:
  name: {{name-yaml}}
  emails: {{emails-yaml}}
tags: {{tags-yaml}}   # allowed beside the built-in ones

# Remove the # from a line to use it.
# sources:
#   calendar: {path: Exports/calendar.ics}   # an export saved inside this vault
# private: [Personal/]      # never given to a model
# date_order: dmy           # 03/04/2026 is 3 April; mdy makes it March 4
# context_limit: 2000       # tokens for each _context.md
# headroom: 15              # percent of a budget left free for Claude's own tokenizer
# rules: {link-broken: off}
