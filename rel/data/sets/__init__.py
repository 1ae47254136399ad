"""The named sets. Each has a module, with its pins and an `open_set(name, root) -> Source`."""

NAMED_SETS = {  # each name's module, which is imported only when the set is used
    "sample": "shipped_sample",
    "sample-documents": "sample_documents",
    "semeval2010": "semeval2010_task8",
    "semeval": "semeval2010_task8",
    "semeval2018": "semeval2018_task7",
    "semeval2018-1.1": "semeval2018_task7",
    "semeval2018-1.2": "semeval2018_task7",
    "tacred": "tacred_versions",
    "tacrev": "tacred_versions",
    "retacred": "tacred_versions",
    "crossre": "crossre",
    "crossre-ai": "crossre",
    "crossre-literature": "crossre",
    "crossre-music": "crossre",
    "crossre-politics": "crossre",
    "crossre-science": "crossre",
    "conll04": "conll04",
    "scierc": "scierc",
    "kbp37": "kbp37",
}
