"""The figures that the two papers print. They stand beside ours, and never in their place."""

# Nooralahzadeh and Øvrelid (2018), Syntactic Dependency Representations in Neural Relation
# Classification.

MACRO = "macro-averaged"
SCHEMES = ("conll08", "sb", "ud")

TABLE_1 = {  # without the path, with it
    "USAGE": (60.34, 80.24),
    "MODEL-FEATURE": (48.89, 70.00),
    "PART_WHOLE": (29.51, 70.27),
    "TOPIC": (45.80, 91.26),
    "RESULT": (54.35, 81.58),
    "COMPARE": (20.00, 61.82),
    MACRO: (50.10, 76.10),
}
TUNED_FLAGS = ("filters", "feature_maps", "activation", "pooling", "max_norm", "lr", "keep")
TABLE_2 = {  # the values of TUNED_FLAGS, the default F1, the tuned F1
    "conll08": (("4-5", 1000, "softplus", "max", 11.5, 1.13e-3, 1), 73.34, 74.49),
    "sb": (("4-5", 806, "sigmoid", "max", 8.13e-2, 1.79e-3, 0.87), 72.83, 75.05),
    "ud": (("5", 716, "softplus", "max", 1.66, 9.63e-4, 1), 68.93, 69.57),
}
TRIALS = 100
TABLE_3 = {  # in the order of SCHEMES
    "USAGE": (76.84, 82.39, 77.56),
    "MODEL-FEATURE": (68.27, 68.54, 66.36),
    "PART_WHOLE": (75.32, 71.28, 67.11),
    "TOPIC": (89.32, 90.57, 87.62),
    "RESULT": (82.35, 81.69, 82.86),
    "COMPARE": (66.67, 66.67, 54.24),
    MACRO: (76.94, 77.57, 72.83),
}
GAIN_FROM_SUBTASK_1_2 = 16.00  # section 3.1

# Karaevli (2022), the thesis. A key is the encoder and the parser; the order is the thesis's.

TABLE_5_1 = {  # 19-class micro-F1, official macro-F1, epoch (checkpoint)
    ("bert-base", "stanford"): (85.24, 88.53, "6 (3)"),
    ("bert-base", "none"): (85.13, 88.54, "8 (1)"),
    ("xlnet-base", "lal"): (85.54, 88.68, "7 (2)"),
    ("bert-large", "hpsg"): (85.90, 88.75, "4 (1)"),
    ("xlnet-base", "stanford"): (85.50, 88.75, "5 (4)"),
    ("xlnet-base", "hpsg"): (85.61, 88.79, "4 (3)"),
    ("bert-base", "lal"): (85.68, 88.80, "8 (4)"),
    ("xlnet-base", "none"): (85.76, 88.80, "8 (3)"),
    ("xlnet-large", "hpsg"): (85.72, 88.80, "8 (1)"),
    ("bert-large", "none"): (85.68, 89.02, "5 (3)"),
    ("xlnet-large", "lal"): (86.27, 89.08, "8 (1)"),
    ("bert-base", "hpsg"): (85.79, 89.09, "7 (4)"),
    ("xlnet-large", "stanford"): (86.20, 89.33, "7 (4)"),
    ("xlnet-large", "none"): (86.82, 89.83, "8 (1)"),
    ("bert-large", "lal"): (86.64, 89.84, "8 (1)"),
    ("bert-large", "stanford"): (86.12, 89.95, "4 (1)"),
}
TABLE_5_2 = {  # precision, recall, F1, epoch (checkpoint)
    ("xlnet-large", "stanford"): (77.88, 63.89, 70.19, "5 (2)"),
    ("bert-large", "stanford"): (78.00, 64.05, 70.34, "2 (3)"),
    ("bert-large", "hpsg"): (79.45, 65.02, 71.52, "2 (3)"),
    ("xlnet-large", "none"): (75.21, 68.17, 71.52, "4 (3)"),
    ("bert-large", "none"): (75.48, 68.09, 71.60, "3 (0)"),
    ("bert-large", "lal"): (76.28, 67.46, 71.60, "3 (2)"),
    ("xlnet-large", "hpsg"): (74.56, 70.59, 72.52, "4 (0)"),
    ("xlnet-large", "lal"): (74.87, 71.23, 73.01, "4 (0)"),
}
TABLE_5_3 = {
    ("bert-large", "stanford"): (77.80, 64.05, 70.14, "1 (0)"),
    ("xlnet-large", "stanford"): (75.65, 65.58, 70.26, "2 (3)"),
    ("bert-large", "none"): (74.66, 68.10, 71.23, "1 (3)"),
    ("xlnet-large", "none"): (73.32, 69.71, 71.47, "3 (3)"),
    ("bert-large", "hpsg"): (79.45, 65.02, 71.52, "2 (3)"),
    ("bert-large", "lal"): (76.28, 67.46, 71.60, "3 (2)"),
    ("xlnet-large", "hpsg"): (74.56, 70.59, 72.52, "4 (0)"),
    ("xlnet-large", "lal"): (74.87, 71.23, 73.01, "4 (0)"),
}
