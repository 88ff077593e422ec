import pytest

from pivotlink.retriever.default.figures import figure_log_odds, has_figures


@pytest.mark.parametrize(
    ("mention", "name"),
    [
        ("Cable 5.2 m", "Cable 2.5 m"),
        ("Milch 5%", "Milk 1.5%"),
        ("Bolt 4 inch", "Bolt 3/4 inch"),
        ("Schraube M20x4", "Screw M4x20"),
        ("Freezer 20 C", "Freezer -20 C"),
        ("Blutgruppe AB+", "Blood group AB-"),
        ("T-shirt, size XS", "T-shirt size XL"),
        ("Battery AAA", "Battery AA"),
        ("Ruler 10 cm", "Ruler 10mm"),
    ],
)
def test_figures_that_differ_cost(mention, name):
    assert has_figures(mention)
    assert (figure_log_odds(mention, [name, mention]) < 0).tolist() == [True, False]


@pytest.mark.parametrize(
    ("mention", "name"),
    [
        ("Kabel 2,5 m", "Cable 2.50 m"),
        ("Olivenöl ½ l", "Olive oil 0.5 l"),
        ("10.000 Meter", "10,000 metres"),
        ("10 000 mètres", "10,000 metres"),
        ("Saison 1999/2000", "1999-2000 season"),
        ("Vis 4 × 20", "Screw 4x20"),
        ("Cable", "Cable 2.5 m"),
        ("Budget de l'UE", "Budget of the EU"),
        ("ONU", "UN"),
        ("Sport- und Spielplatz", "Playground"),
    ],
)
def test_other_ways_to_write_a_figure_cost_nothing(mention, name):
    assert figure_log_odds(mention, [name]).tolist() == [0]
