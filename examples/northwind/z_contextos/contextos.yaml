format: 1
timezone: Europe/Berlin
me: {name: Mira Vale, emails: [mira@example.com]}
sources:
  work-calendar: {path: Exports/calendar.ics, kind: calendar}
  mail: {path: Exports/mail.mbox, kind: mail}
  slack: {path: Exports/slack, kind: chat}
  asana: {path: Exports/asana.csv, kind: tracker}
  claude: {path: Exports/conversations.json, kind: assistant}
  transcripts: {path: Exports/transcripts, kind: transcript}
