"""Remove the marks that ChatGPT leaves in an export where it showed a citation."""

import re

# Since 2024, a mark lies between U+E200 and U+E201, and U+E202 separates its parts.
_HIDDEN_MARK = re.compile(
    " ?\ue200(?:[^\ue200\ue201]*\ue201|\\w*(?:\ue202turn\\w+)+)|[\ue200-\ue206]", re.ASCII
)
# These hold words of the sentence: a name, as in ["people","Mira Vale",0], or a link's label.
_ENTITY = re.compile('\ue200\\w*entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_LINK = re.compile(
    "\ue200(?:url|link|link_title|video)\ue202([^\ue200-\ue202]+)\ue202[^\ue200\ue201]*\ue201"
)
_VISIBLE_MARK = re.compile(
    r"""[ ]?(?:&\#8203;|\u200b)?(?:
        # Chinese and Japanese use the same brackets for words, as in 【重要】.
        (?P<ticks>`{0,2})【(?:[^【】\n†]{0,40}†[^【】\n]{0,300}|oaicite:[0-9]+|turn[0-9]\w+)】(?P=ticks)
        | :{0,2}contentReference\[oaicite:[0-9]+\](?:\{index=[0-9]+\})?
        | \[oaicite:[0-9]+\]
        | \[oai_citation:[^\[\]\n]{0,300}\]\((?:[^()\s]|\([^()\s]*\))*\)
        | (?:file)?cite(?:turn[0-9]+[a-z]+[0-9]+(?:L[0-9]+-L[0-9]+)?)+
    )(?:&\#8203;|\u200b)?""",
    re.X,
)


def without_hidden_marks(text: str) -> str:
    """Remove the marks that are made of private-use characters, which nobody types."""
    return _HIDDEN_MARK.sub("", _LINK.sub(r"\1", _ENTITY.sub(r"\1", text)))


def without_citations(reply: str) -> str:
    """Remove every kind of mark from one of ChatGPT's replies, such as `【19†source】`."""
    return _VISIBLE_MARK.sub("", without_hidden_marks(reply))
