"""The settings of `pretrain`."""

from dataclasses import dataclass

from rel.settings import INCIDENTAL, PLACE, PLM_HELP, POSITIONAL, LoopSettings, option


@dataclass(frozen=True, kw_only=True)
class PretrainSettings(LoopSettings):
    text: str = option(
        help="plain text, a sentence or a paragraph a line", tags=[POSITIONAL, PLACE]
    )
    out: str = option(help="the encoder folder to write, for --plm", tags=[PLACE, INCIDENTAL])
    plm: str = option("bert-base", PLM_HELP, tags=[PLACE])
    length: int = option(128, "pieces a sequence; longer lines are cut into several", least=8)
