import pandas as pd
import pytest

from shapezoo.data import InputError, read_features

CLEAN = (
    "id,mri_a,mri_b,site,diagnosis\np1,1.5,2,north,ill\np2,2.5,3,south,well\np3,0.5,1,none,None\n"
)


@pytest.fixture
def write(tmp_path):
    def write(text, name="cases.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Study 7\n\n" + CLEAN.replace(",", ";").replace(".", ",") + ";;;;\n",
        CLEAN.replace(",", "\t").replace("\n", "\r\n").replace("diagnosis", "Diagnosis"),
    ],
)
def test_a_table_as_people_save_it(write, text):
    features, labels, groups = read_features(write(text), "diagnosis", sources=["MRI"])
    assert features["MRI"].to_dict("list") == {"mri_a": [1.5, 2.5, 0.5], "mri_b": [2, 3, 1]}
    assert features["other"]["site"].tolist() == ["north", "south", "none"]
    assert labels.to_dict() == {"p1": "ill", "p2": "well", "p3": "None"}
    assert groups is None


def test_a_running_number_is_no_feature(write):
    table = pd.DataFrame({"no": range(1, 9), "x": [3, 1, 4, 1, 5, 9, 2, 6], "y": list("aaaabbbb")})
    assert read_features(write(table.to_csv(index=False)), "y").features.columns.tolist() == ["x"]


def test_files_are_sources_matched_by_name(write):
    other = write("subject,pet\np3,30\np1,10\np2,20\n", "pet.csv")
    features = read_features([write(CLEAN), other], "diagnosis", ignore="site").features
    assert list(features) == ["cases", "pet"]
    assert features["pet"]["pet"].tolist() == [10, 20, 30]
    with pytest.raises(InputError, match="do not both have 'p3', 'p4'"):
        read_features([write(CLEAN), write("id,pet\np4,3\np1,1\np2,2\n", "pet.csv")], "diagnosis")


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("2.5", "", {}, r"line 3, column 2 \('mri_a'\): is missing"),
        ("2.5", "2.5x", {}, "'mri_a'.*not a finite number"),
        ("well", "NA", {}, "'diagnosis'.*is missing"),
        ("well", "Ill", {}, "letter case"),
        ("", "", {"sources": ["pet"]}, "no column starts so"),
        ("", "", {"ignore": ["age"]}, "--ignore.*'age'"),
        ("p2", "p1", {}, "'p1' names several rows"),
    ],
)
def test_faults_are_named(write, old, new, options, message):
    with pytest.raises(InputError, match=message):
        read_features(write(CLEAN.replace(old, new)), "diagnosis", **options)


def test_row_numbers_neither_join_files_nor_become_features(write):
    table = pd.DataFrame({"PatientID": [7, 3, 9, 12, 40, 5], "dx": list("aaabbb")})
    first = write(table.assign(mri=[1.5, 2, 3, 4, 5, 6], no=range(6)).to_csv(), "mri.csv")
    backwards = table.assign(pet=[10.5, 20, 30, 40, 50, 60])[::-1].reset_index(drop=True)
    with pytest.warns(UserWarning, match="left out 'no'"):
        features = read_features([first, write(backwards.to_csv(), "pet.csv")], "dx").features
    assert [frame.columns.tolist() for frame in features.values()] == [["mri"], ["pet"]]
    assert features["pet"]["pet"].is_monotonic_increasing
    backwards["dx"] = list("aaabbb")
    with (
        pytest.raises(InputError, match="disagree on dx"),
        pytest.warns(UserWarning, match="left out"),
    ):
        read_features([first, write(backwards.to_csv(), "pet.csv")], "dx")


def test_new_cases_are_typed_and_assigned_as_the_fitted(write):
    stages = write("id,stage,seen,dx\na,1,2020-01-05,332.1\nb,2a,2021-03-01,332.10\n", "clinic.csv")
    scans = write("id,x\na,1\nb,2\n", "scan.csv")
    fitted, labels, _ = read_features([stages, scans], "dx", categorical="stage")
    assert labels.tolist() == ["332.1", "332.10"]
    assert fitted["clinic"]["seen"].dtype.kind == "M"
    files = [
        write("id,x\nc,9\n", "scan.csv"),
        write("id,stage,seen\nc,1,2022-01-05\n", "clinic.csv"),
    ]
    new = read_features(files, "dx", like=fitted).features
    assert (new["clinic"]["stage"].tolist(), new["scan"]["x"].tolist()) == (["1"], [9])
