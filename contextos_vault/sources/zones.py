"""The abbreviations of time zones that mean one thing. IST, CST and BST do not."""

ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2}
ZONE_HOURS |= {"EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10}
ZONE_HOURS |= {"AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "EDT": -4, "EST": -5, "CDT": -5}
ZONE_HOURS |= {"MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
