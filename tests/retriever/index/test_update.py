import random

import pytest
from openpyxl import Workbook

from pivotlink import Linker, PivotlinkError
from pivotlink.sample import SAMPLE

HEADER = "id\tlabel\talias\tdescription\ttype\tpopularity"
ROWS = [
    "b1\tStone Bridge\tOld Crossing\tA bridge of granite\tBridge\t50",
    "b2\tIron Bridge\t\tA bridge of 1779\tBridge\t40",
    "r1\tAmber River\t\tA slow river\tRiver\t30",
    "c1\tNorth Sea Rescue Service\t\t\tCharity\t20",
    "m1\tMercury (planet)\t\t\tPlanet\t10",
]


@pytest.fixture(params=["appending", "compacting"])
def way(request, monkeypatch):
    monkeypatch.setattr(
        "pivotlink.retriever.index.updating.MOST_CHANGED", 99 * (request.param == "appending")
    )
    return request.param


@pytest.fixture
def changes(tmp_path):
    def write(*rows, header=HEADER):
        path = tmp_path / "changes.tsv"
        path.write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
        return path

    return write


def first(linker, mention, **options):
    return [found.id for found in linker.retrieve(mention, top=1, **options)]


def test_entities_are_added_changed_and_removed(build, changes, where):
    linker = build(*ROWS, header=HEADER, where=where)
    rows = "v1\tGreen Volcano Observatory\t\t\tLab\t5", "r1\tSilver Lake\t\t\t\t"
    assert linker.update(changes(*rows), remove=["b2", "c1"]) == (1, 1, 2)

    for reader in (linker, Linker.open(where)):
        assert first(reader, "observatorio del volcán verde") == ["v1"]
        assert first(reader, "GVO") == first(reader, "Labor", types="lab") == ["v1"]
        assert first(reader, "Серебряное озеро") == first(reader, "lago", method="paper") == ["r1"]
        for method in ("default", "paper", "semsearch", "pbel"):
            for mention in ("Iron Bridge", "NSRS", "Amber River"):
                found = reader.retrieve(mention, method=method)
                assert not {"b2", "c1"} & {candidate.id for candidate in found}
                assert "Amber River" not in {candidate.matched for candidate in found}
        assert [bool(entity) for entity in reader.entities(["b1", "b2", "v1"])] == [1, 0, 1]
        assert reader.types() == {"Bridge": 1, "Lab": 1, "Planet": 1, "River": 1}
        assert (reader.info["entities"], reader.info["names"]) == (4, 5)
    assert linker.link("Wir besuchen das Green Volcano Observatory.")[-1].entity == "v1"


def test_fields_that_are_not_given_stay_and_aliases_add_up(build, changes, way):
    linker = build(*ROWS, header=HEADER)
    linker.update(changes("b1\tSteinerne", header="id\talias"))
    linker.update(changes("b1\tPonte di pietra\tit", header="id\tlabel\tlang"))
    linker.update(changes("b1\tRebuilt in 1950", header="id\tdescription"))
    assert linker.entities("b1")[0].to_dict() == {
        "id": "b1",
        "label": "Stone Bridge",
        "description": "Rebuilt in 1950",
        "types": ("Bridge",),
        "aliases": ("Old Crossing", "Ponte di pietra", "Steinerne"),
    }
    linker.update(changes("b1\tStone Arch", header="id\tlabel"), replace=True)
    assert linker.entities("b1")[0].to_dict() == {"id": "b1", "label": "Stone Arch"}


def test_a_removed_entity_can_come_back_and_popularity_can_change(build, changes, way):
    linker = build(*ROWS, "m2\tMercury (element)\t\t\t\t1", header=HEADER)
    assert first(linker, "Mercury") == ["m1"]
    linker.update(remove="m1")
    assert first(linker, "Mercury") == ["m2"]
    assert linker.update(changes(ROWS[4])) == (1, 0, 0)
    assert first(linker, "Mercury") == ["m1"]
    linker.update(changes("m2\t900", header="id\tpopularity"))
    assert first(linker, "Mercury") == ["m2"]


def test_another_spelling_of_an_id_changes_the_same_entity(build, changes, tmp_path):
    linker = build("dbr:Cologne\tCologne", "dbr:Bonn\tBonn")
    redirect = tmp_path / "redirects.nt"
    redirect.write_text(
        "<http://dbpedia.org/resource/Colonia_Agrippina> "
        "<http://dbpedia.org/ontology/wikiPageRedirects> <http://dbpedia.org/resource/Cologne> .\n"
    )
    assert linker.update(redirect) == (0, 1, 0)
    assert linker.entities("dbr:Cologne")[0].aliases == ("Colonia Agrippina",)


@pytest.mark.parametrize("seed", [1, 2])
def test_results_are_those_of_a_fresh_build(build, changes, tmp_path, way, seed):
    header, *rows = SAMPLE.read_text(encoding="utf-8").splitlines()
    rng = random.Random(seed)
    ids = sorted({row.split("\t")[0] for row in rows})
    late, changed = (lambda chosen: (chosen[:8], chosen[8:]))(rng.sample(ids, 16))
    aliases = [f"{id_}\t{id_[4:].replace('_', ' ')} Annex" for id_ in changed]

    def rows_of(wanted):
        return [row for row in rows if row.split("\t")[0] in wanted]

    updated = build(*rows_of(set(ids) - set(late)), header=header)
    for step in (slice(4), slice(4, 8)):
        updated.update(changes(*rows_of(late[step]), header=header))
        updated.update(changes(*aliases[step], header="id\talias"))
    assert (updated.info["changed_names"] > 0) == (way == "appending")
    fresh = Linker.build([SAMPLE, changes(*aliases, header="id\talias")], tmp_path / "fresh")
    assert updated.entities(ids) == fresh.entities(ids)

    mentions = [id_[4:].replace("_", " ")[:-1] for id_ in late + changed + rng.sample(ids, 30)]
    for ours, theirs in zip(
        *(one.retrieve_batch(mentions, top=300) for one in (updated, fresh)), strict=True
    ):
        scores = [{one.id: one.score for one in found} for found in (ours, theirs)]
        assert len(scores[0]) == len(ours)
        for id_ in scores[0] | scores[1]:
            drift = abs(scores[0].get(id_, 0) - scores[1].get(id_, 0))
            assert drift <= (0.02 if way == "appending" else 0)


def test_a_refused_update_changes_nothing(build, changes):
    linker = build(*ROWS, header=HEADER)
    with pytest.raises(PivotlinkError, match="b1 is both in the sources and to be removed"):
        linker.update(changes(ROWS[0]), remove="b1")
    with pytest.raises(PivotlinkError, match="every entity"):
        linker.update(remove=[row.split("\t")[0] for row in ROWS])
    with pytest.raises(PivotlinkError, match=r"changes\.tsv, line 3"):
        linker.update(changes("n1\tNew\t\t\t\t1", "n2\tNewer\t\t\t\tmany"))
    assert not linker.refresh()


def test_the_sample_cannot_be_changed(sample):
    with pytest.raises(PivotlinkError, match="build an index of your own"):
        sample.update(remove="dbr:Cologne")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ids.txt", "\ufeffb2 \r\n\r\nnowhere\r\n"),
        ("ids.csv", "Withdrawn\n\nLabel;ID\nIron;b2\n;\nx;nowhere\n"),
        ("ids.psv", "uri|label\nb2|Iron\nnowhere|x\n"),
        ("ids.jsonl", '{"id": "b2"}\n{"id": "nowhere"}\n'),
    ],
)
def test_the_command_removes_ids_from_files_as_people_save_them(
    build, run, tmp_path, name, content
):
    build(*ROWS, header=HEADER)
    (tmp_path / name).write_text(content, encoding="utf-8", newline="")
    result = run("update", "--remove", name, "--index", "built")
    assert "Added 0 entities, changed 0 and removed 1." in result.stderr
    assert "1 id(s), such as 'nowhere'" in result.stderr
    assert Linker.open(tmp_path / "built").entities("b2") == [None]


def test_a_further_column_replaces_its_own_old_value_alone(build, changes, way):
    header = "id\tlabel\tdescription\tcountry\tsize"
    linker = build(
        "k\tCologne\tOn the Rhine; old\tGermany\tlarge", "b\tBonn\t\t\tsmall", header=header
    )
    for columns, row, expected in (
        ("id\tSize\tCountry", "k\t\tNRW", ["On the Rhine; old", "country=NRW", "size=large"]),
        ("id\tSize\tCountry", "k\t\tNRW", ["On the Rhine; old", "country=NRW", "size=large"]),
        ("id\tdescription", "k\tCathedral city", ["Cathedral city", "country=NRW", "size=large"]),
        ("id\triver\tsize", "b\tRhine\tmiddling", [None, "size=middling", "river=Rhine"]),
    ):
        linker.update(changes(row, header=columns))
        (entity,) = linker.entities(row[0])
        assert [entity.description, *map("=".join, entity.fields.items())] == expected


def test_replacing_spares_an_entity_that_is_only_linked_to(build, changes, tmp_path):
    linker = build("dbr:Cologne\tCologne", "dbr:Bonn\tBonn")
    links = tmp_path / "links.nt"
    links.write_text(
        "<http://dbpedia.org/resource/Bonn> <http://dbpedia.org/ontology/wikiPageWikiLink> "
        "<http://dbpedia.org/resource/Cologne> .\n"
    )
    foreign = changes("dbr:Bonn\tБонн\tru", header="id\tlabel\tlang")
    assert linker.update([links, foreign], replace=True).removed == 0
    assert [one.label for one in linker.entities(["dbr:Cologne", "dbr:Bonn"])] == [
        "Cologne",
        "Бонн",
    ]


def test_another_wikipedias_titles_become_aliases_of_known_entities(build, shared_data):
    linker = build("dbr:Germany\tGermany", "x\tOther")
    tables = sorted((shared_data / "formats" / "mediawiki" / "sql").glob("avwiki-*"))
    assert linker.update(tables) == (0, 1, 0)
    assert "Алмания" in linker.entities("dbr:Germany")[0].aliases


def test_names_without_ids_do_not_double_known_entities(build, changes):
    linker = build(*ROWS, header=HEADER)
    with pytest.raises(PivotlinkError, match="has 'Iron Bridge' under the id 'b2'"):
        linker.update(changes("Iron Bridge\tEisenbrücke", header="label\talias"))


def test_a_removal_file_is_read_with_the_sheet_and_columns_named(build, run, tmp_path):
    build(*ROWS, header=HEADER)
    workbook = Workbook()
    for sheet, id_ in (("keep", "b1"), ("drop", "b2")):
        cells = workbook.create_sheet(sheet)
        cells.append(["SKU"])
        cells.append([id_])
    workbook.save(tmp_path / "ids.xlsx")
    run(
        "update",
        "--remove",
        "ids.xlsx",
        "--sheet",
        "drop",
        "--column",
        "SKU=id",
        "--index",
        "built",
    )
    assert [bool(one) for one in Linker.open("built").entities(["b1", "b2"])] == [True, False]


def test_a_value_replaces_only_the_one_in_its_own_language(build, changes):
    header = "id\tlabel\tdescription\tlang\tcountry"
    linker = build("k\tKöln\talt\tde\t", "b\tBonn\ttown\ten\tGermany", header=header)
    linker.update(changes("k\tCöln\tneu\tde\t", "b\tБонн\tгород\tru\tГермания", header=header))
    assert [(one.label, one.description, one.aliases) for one in linker.entities(["k", "b"])] == [
        ("Cöln", "neu", ()),
        ("Bonn", "town", ("Бонн",)),
    ]
    assert linker.entities("b")[0].fields == {"country": "Germany"}


def test_an_alias_that_stood_in_for_a_label_outlives_it(build, changes):
    linker = build("a\t\tFirst|Second", "b\tOther\t", header="id\tlabel\talias")
    linker.update(changes("a\tReal", header="id\tlabel"))
    assert linker.entities("a")[0].aliases == ("First", "Second")


def test_a_popularity_of_zero_counts_as_given(build, changes):
    rows = "m1\tMercury (planet)\t\t\t\t1000", "m2\tMercury (element)\t\t\t\t900"
    linker = build(*ROWS[:4], *rows, header=HEADER)
    assert first(linker, "Mercury") == ["m1"]
    linker.update(changes("m1\t0", header="id\tpopularity"))
    assert first(linker, "Mercury") == ["m2"]


def test_a_category_that_a_file_only_mentions_is_left_alone(build, run, tmp_path):
    build("dbr:Category:Cities\tTowns", "dbr:Bonn\tBonn", "dbr:Ulm\tUlm")
    bonn = "<http://dbpedia.org/resource/Bonn>"
    (tmp_path / "bonn.nt").write_text(
        f'{bonn} <http://www.w3.org/2000/01/rdf-schema#label> "Bonn"@en .\n'
        f"{bonn} <http://purl.org/dc/terms/subject> "
        "<http://dbpedia.org/resource/Category:Cities> .\n"
    )
    run("update", "bonn.nt", "--replace", "--index", "built")
    run("update", "--remove", "bonn.nt", "--index", "built")
    category, city = Linker.open("built").entities(["dbr:Category:Cities", "dbr:Bonn"])
    assert (category.label, city) == ("Towns", None)
