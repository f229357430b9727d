format: 1
timezone: Europe/Berlin
me: {name: Mira Vale, emails: [mira@example.com]}
sources:
  work-calendar: {path: Exports/calendar.ics}
