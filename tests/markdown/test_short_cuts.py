"""The quick readers give what the full parsers give."""

import random

from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.blocks import Structure, heading_title, parse_blocks

MARKS = [
    *[""] * 5,
    "- ",
    "- ",
    "* ",
    "+ ",
    "1. ",
    "2) ",
    "> ",
    ">",
    "  ",
    "    ",
    "\t",
    "# ",
    "## ",
    "#",
    "####### ",
    "-",
]
WORDS = [
    *["", "a"] * 8,
    *("x", "b c", "**b**", "***", "* * *", "__a", "---", "===", "```", "```py", "~~~", "`a`"),
    *("<!--", "a -->", "<!-- a -->", "<!-->", "<div>", "<div>a", "<pre>", "a</pre>", "<b>", "<b>a"),
    *(
        '<b c=">">',
        '<p a="b"> c',
        "<?",
        "?>",
        "<!A",
        "a>",
        "a|b",
        "|a|b|",
        "-|-",
        "|-|",
        ":-",
        "a|",
    ),
    *("12", "12 a", "3.5", "#t", "a #", "a ##  ", "a#", "#", "\u00a0", "\u00a0a", "\x0c", " "),
]
KEYS = ["a:", "b:", "A:", "true:", "-", "- ", " -", "  - ", "", " ", "a: ", "b: ", "c-d: "]
VALUES = [
    *" :#\"'\\-[]{},&*!|>%@`?=~é😀\u00a0\ufeff.",
    *["a", "1", "0x1f", "1e3", "null", '"a"', ""] * 3,
]


def test_blocks_by_shape_are_those_of_the_whole_note():
    chance = random.Random(1)
    for _ in range(4000):
        lines = [
            "".join(chance.choices(MARKS, k=chance.choice([0, 1, 1, 2, 3]))) + chance.choice(WORDS)
            for _ in range(chance.randint(1, 10))
        ]
        blocks = parse_blocks(lines)
        assert Structure(lines, 0).blocks == blocks, lines
        for heading in (block for block in blocks if block.level and not block.depth):
            assert heading_title(lines[heading.start : heading.end]) == heading.title, lines


def test_simple_properties_are_read_as_yaml_reads_them():
    chance, simple = random.Random(1), 0
    for _ in range(20_000):
        lines = [
            chance.choice(KEYS) + "".join(chance.choices(VALUES, k=chance.randint(0, 3)))
            for _ in range(chance.randint(1, 3))
        ]
        if found := yaml_parser.load_simple(lines):
            document, simple = yaml_parser.load("\n".join(lines)), simple + 1
            full = {key: (document.entries[key].line, v) for key, v in document.value.items()}
            assert repr(found) == repr(full), lines
    assert simple > 500
