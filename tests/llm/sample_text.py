"""Text that takes many ways through a tokenizer."""
# ruff: noqa: RUF001

import random

PROSE = """The weaver's loom isn't idle: she'll finish 1,234.56 metres by 2031-04-09, and THEY'VE paid $78!
Die Weberin prüft größere Fäden, l'été où le métier s'arrête. ¿Cuántos años tendrá el niño?
Ткачиха проверяет нити. Η υφάντρια ελέγχει τα νήματα. האורגת בודקת חוטים. النسّاجة تفحص ٣٤٥ خيطًا.
बुनकर १२३ धागे जाँचती है। ช่างทอตรวจด้าย 织工检查线，一二三。織り手は糸を調べる。직공이 실을 살핀다.
Người thợ dệt kiểm tra sợi. Cafe\u0301 A\u030angstro\u0308m ﬁne ½ ² Ⅷ 𝔘𝔫𝔦 👩‍👩‍👧 🇳🇴 🧵🙂🙂
def weave(warp,\tweft):\r\n    return [w**2 for w in warp]   # https://example.org/a_b?c=1&d=%20


  two  spaces\u00a0no-break\u2003em\u3000wide\u180emongolian\u200bzero\u0085next\x0b\x1c\x7f
\u2581mark <0x41> """


def varied_text(length=20_000):
    """The prose, then seeded cuts of it joined at random."""
    choose = random.Random(0)
    text = PROSE
    while len(text) < length:
        start = choose.randrange(len(PROSE))
        text += PROSE[start : start + choose.randrange(1, 12)] * choose.choice([1, 1, 1, 2, 5])
    # A prompt file's line ends are read as plain newlines.
    return text.replace("\r\n", "\r \n")
