"""The figures of Liu et al. (2021). QALD's languages are in the order of `QALD_LANGUAGES`."""

# R@1000 by language, then the mean.
TABLE_2 = {
    "TRANS-Match": [0.525, 0.365, 0.375, 0.422, 0.451, 0.514, 0.514, 0.434, 0.450],
    "TRANS-Search": [0.609, 0.588, 0.458, 0.562, 0.570, 0.607, 0.486, 0.553, 0.554],
    "SemSearch": [0.579, 0.484, 0.518, 0.507, 0.540, 0.452, 0.512, 0.489, 0.510],
    "Spotlight": [0.430, 0.342, 0.346, 0.396, 0.374, 0.443, None, 0.469, 0.400],
    "TagMe": [0.338, None, None, 0.316, None, None, None, None, 0.327],
    "Pivots": [0.824, 0.801, 0.722, 0.815, 0.799, 0.828, 0.828, 0.812, 0.804],
}
# R@50, 200, 500 and 1000 of retrieval, then R@1, 5 and 10 after disambiguation.
TABLE_3 = {
    "TRANS-Search": [0.381, 0.436, 0.513, 0.554, 0.399, 0.486, 0.502],
    "SemSearch": [0.408, 0.434, 0.467, 0.510, 0.356, 0.451, 0.468],
    "Pivots": [0.544, 0.719, 0.765, 0.804, 0.573, 0.739, 0.763],
}
# R@30 in Marathi, Lao and Telugu, then the mean as printed.
TABLE_4 = {
    "SemSearch": [0.596, 0.195, 0.418, 0.403],
    "PBEL, bilstm": [0.535, 0.210, 0.407, 0.407],
    "PBEL, charcnn": [0.477, 0.180, 0.246, 0.348],
    "Pivots": [0.702, 0.307, 0.532, 0.514],
}
# The share of mentions out of vocabulary, then R@1000 without characters and with. The paper
# heads these two columns the other way round, but its text and Table 2 agree with this order.
TABLE_5 = {
    "de": [0.0417, 0.821, 0.824],
    "fr": [0.0403, 0.796, 0.801],
    "ru": [0.0417, 0.718, 0.722],
    "es": [0.0417, 0.805, 0.815],
    "it": [0.0403, 0.786, 0.799],
    "nl": [0.0374, 0.821, 0.828],
    "ro": [0.0388, 0.811, 0.828],
    "pt": [0.0388, 0.780, 0.812],
}
# What the text says of Figures 3 and 4.
MEAN_GAIN_OF_NMS = 0.036
BEST_PIVOTS = 7
