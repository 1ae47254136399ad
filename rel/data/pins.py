"""Where each public file is published, and its sha256."""

from rel.data.download import Pinned


def _pinned(base: str, hashes: dict[str, str]) -> list[Pinned]:
    return [Pinned(f"{base}/{path}", sha256) for path, sha256 in hashes.items()]


SEMEVAL2010 = _pinned(
    "sahitya0000/Relation-Classification/8eebbf2727013aaaa5ecd18b1f4732bd848e1e1c/corpus",
    {
        "SemEval2010_task8_training/TRAIN_FILE.TXT": (
            "c22fee88957d245a4b1650c6743eb8c594dcdeffc6a2aa1fa6cced059eebf0e3"
        ),
        "SemEval2010_task8_testing_keys/TEST_FILE_FULL.TXT": (
            "9ec7a35d5582b4da0fb72aa55a6121bc414ade573459e1dcf68bf189f8c18ae8"
        ),
    },
)

SEMEVAL2018 = _pinned(
    "gkata/SemEval2018Task7/ee6bad240295cda49a3eccda84bdb8ad02e32d38",
    {
        "1.1.relations.txt": "6b207875c28cd2265c9d38e2f1b849eb28e097882a1e83204c1cba45ac71a94f",
        "1.1.test.text.xml": "c9d7a614de1c4fe9e0dcbf6ea1292e5b85d763621335f2315cfee2298cdab443",
        "1.1.text.xml": "7b61d877a675876f744355160bb55d2109738e440b4e091ce966aefa5065b13d",
        "1.2.relations.txt": "af3cfb1225d890eb9f9e4a08bc998c4d793fc36dae435741cb730014f30a1e47",
        "1.2.test.text.xml": "d2058b798cdef6635fa3d6a569e0fe8659943109e8b1b37501b1c370d3d30178",
        "1.2.text.xml": "06e4cea46ed9bb30c7fc0d982d02ca4c86fd7ef325babbd1b31e2331b60b0012",
    },
)
SEMEVAL2018_KEYS = _pinned(
    "pku-nlp-forfun/SemEval-2018-RelationClassification/1af482fef32825f6bff2c7ba948e01a5c708f459",
    {
        "data/test/keys.test.1.1.txt": (
            "961a6f7c856dd66ac82af96fcdc2cd84550d0f26e176ccda61e37296f1f1b03c"
        ),
        "data/test/keys.test.1.2.txt": (
            "c6e0a7248cb0feb47151220ab1c50612e2385699e76354a16bb74254e55bdd78"
        ),
    },
)

CROSSRE = _pinned(
    "mainlp/CrossRE/a58885fa760559d2dc9e176e730fe731f020d6f3/crossre_data",
    {
        "ai-dev.json": "52fa53bf57b51b63f49ee58420188e49c5bd04a34cd6e0b99089676b0ba2264a",
        "ai-test.json": "2000a4011676319f9f3f3f6044e7de356b975d81979e080460e82c2273ed55cb",
        "ai-train.json": "44d54f2669c2a41f613aac70095aed8a3b8f2e6befde454abb99bf97c77385d3",
        "literature-dev.json": "2ada55425867b63613c07b79c0370139018978757509d6543c667826bad43c21",
        "literature-test.json": "05ad994143df3d2f7185c47b0b268f08c106426133c17bf70124c0e713c49c4a",
        "literature-train.json": "31e7290ae889ffb69b65d0eca37ba8c907bb1bd15da969cd19af5a67252d3fe4",
        "music-dev.json": "dd046e83e655a11a6456ff13a9afd2e5bb9679419e643fc2924a3f1eec670830",
        "music-test.json": "647d2edbb47d8793339bd6e21b88d3a4059f1464ca3e08597bf4bd333910a4b4",
        "music-train.json": "b6229afa107f7b64a5fc7ceda09eaffa98bb30dae05d51aeb60eef5ab3e73500",
        "politics-dev.json": "9ae8b87114774d0a78b6a9dcac0f434e59c38ba9fb243eaaff2f7df75ffa4fab",
        "politics-test.json": "95e2432cd6aac170f17019ec96aea60bd2674a7a8583ce4d7d8aaf3c37e0d441",
        "politics-train.json": "63061d1abd26e9a7f8ef84f9b6aba9c5a1c2f37697270666a3c33b5925b9f125",
        "science-dev.json": "6a2b5ed08528b504ca7eefa7cec1354d3d2f7f3f0bebeb7f43f82bed077f4d45",
        "science-test.json": "d1c0bace45532227b44de23121394bc660690b6f1e3c3f011f633eb2c9bd5a42",
        "science-train.json": "1f860783dc2f05b09ac85447f523b6fafdddc6d861995994ac7bdcba9a01a5f6",
    },
)

TACREV = _pinned(
    "DFKI-NLP/tacrev/2252b8e4b1bce71499ebca2322a894af2b7b3f9e/patch",
    {
        "dev_patch.json": "99002976e733e459d6d11ad45464be4e8cc5cbfe4233bca716a2fad66ee421a4",
        "test_patch.json": "f8816ca47c363f29e37ff5c78186a5a737704e4a14d0dd897023a6e7ab02933f",
    },
)

RETACRED = _pinned(
    "gstoica27/Re-TACRED/3e8a1269c0fc59caf64499b3c886b3e1e688aaf9/Re-TACRED",
    {
        "train_id2label.json": "958d5643abccb70642c40d7b421d950a43ba6ed9cd7868944bcb3e3f1851e3cb",
        "dev_id2label.json": "5a733a3dec601e48d08dc2ac0c3d9c00c481ec1bdbd72aa1e9b3bcc81f8489e2",
        "test_id2label.json": "e4ca3b98be56d6485cdf0ddeceb4452c9a4697753f59054ea34dd356a2644a65",
    },
)
