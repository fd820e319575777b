"""With a link or a settings file, the same uploaded file gives the same run."""

import pytest
from page_inspection import read_csv_downloads

from detutor.ui.app import App
from detutor.ui.controls import upload

ROWS = [
    f"{index % 3 - 1};{index % 7},{index * 37 % 900 + 100};{index % 5};{index % 2}"
    for index in range(40)
]
CONTENT = "\n".join(["1;2,5;3;4", *ROWS]).encode()  # its first row is not recognisable as a header
QUERIES = {
    "network": "runs=1&effort=5",
    "compare": "runs=1&budget=100&contenders=rand1",
    "tune": "view=beat&runs=1&budget=100&tries=20,0.5,0.5",
}
OTHER_CONTENT = b"a,b\n" + b"\n".join(b"%d.5,%d" % (index % 7, index % 2) for index in range(20))


def send_file(page, content=CONTENT):
    """Return the list of the messages that the browser gets from then on."""
    messages = []
    page.upload.send = messages.append
    page.upload.on_chunk(content, "data.csv", first=True, file="id")
    return messages


def upload_file(page, content=CONTENT):
    messages = send_file(page, content)
    page.upload.on_read()
    page.upload.on_use()
    page.wait()
    return messages[-1]


def open_page(query):
    app = App(query)
    return app, app.pages[app.current_page_name].wait()


def create_corrected_page(name="network"):
    app, page = open_page(f"page={name}&v=3&problem=own&{QUERIES[name]}")
    send_file(page)
    page.upload.on_read(header=True, decimal=",")
    page.upload.on_correct(target="1", kinds={"3": "categorical", "4": "left out"})
    page.upload.on_use()
    assert page.wait().status.error == ""
    return app, page


def assert_same_results(page, other):
    expected, actual = read_csv_downloads(page), read_csv_downloads(other)
    assert expected and all(table.equals(actual[name]) for name, table in expected.items())
    assert page.build_script() == other.build_script()


@pytest.fixture(scope="module")
def sender():
    return create_corrected_page()[1]


@pytest.mark.slow
@pytest.mark.parametrize("name", QUERIES)
def test_upload_after_link_reproduces_run(name):
    app, page = create_corrected_page(name)
    other_app, other = open_page(page.share.build_query())
    assert other_app.address_bar.query == app.address_bar.query  # a reload now loses nothing
    assert upload_file(other)["note"] == upload.CORRECTIONS_APPLIED
    assert_same_results(page, other)
    assert other.values["own"].target == "1" and other.values.get("tries") != ""


def test_upload_after_link_restores_curve_model_and_columns():
    page = open_page("page=apply&v=3&problem=own&budget=400")[1]
    content = b"y,x\n" + b"\n".join(b"%d,%d" % (3 * index + 1, index) for index in range(30))
    send_file(page, content)
    page.upload.on_read()
    page.upload.on_correct(target="y")
    page.upload.on_use()
    other = open_page(page.set(model="a*x+b", ranges="0, 9").share.build_query())[1]
    upload_file(other, content)
    assert_same_results(page, other)


@pytest.mark.parametrize("is_uploaded_first", [False, True])
def test_upload_with_settings_file_reproduces_run(sender, is_uploaded_first):
    page = open_page("page=network&v=3&runs=1&effort=2")[1]
    if is_uploaded_first:
        upload_file(page)
    page.share.on_load(sender.share.format_settings_file().encode())
    if not is_uploaded_first:
        upload_file(page)
    assert_same_results(sender, page)
    assert page.upload.recipe == sender.upload.recipe


def test_settings_for_other_file_keep_active_table_until_upload(sender):
    page = open_page("page=network&v=3&runs=1&effort=2")[1]
    upload_file(page, OTHER_CONTENT)
    table = page.values["own"]
    page.share.on_load(sender.share.format_settings_file().encode())
    assert page.values["own"] is table and "another file" in page.status.notice_label.value
    upload_file(page)
    assert_same_results(sender, page)
    assert "another file" not in page.status.notice_label.value


def test_upload_of_modified_file_applies_corrections_with_warning(sender):
    page = open_page(sender.share.build_query())[1]
    assert upload_file(page, CONTENT.replace(b"\n", b"\r\n"))["note"] == upload.FILE_DIFFERS
    assert_same_results(sender, page)


def test_upload_of_unrelated_file_skips_corrections(sender):
    page = open_page(sender.share.build_query())[1]
    assert upload_file(page, OTHER_CONTENT)["note"] == upload.CORRECTIONS_SKIPPED
    assert page.values["own"].target == "b"


def test_recover_prefers_link_corrections_and_rejects_other_file(sender):
    page = open_page(sender.share.build_query())[1]
    messages = send_file(page, OTHER_CONTENT)
    page.upload.on_recover(header=True, decimal=None, target=None, kinds={})
    assert messages[-1] == {"type": "close"} and page.values["own"] is None
    send_file(page)
    page.upload.on_recover(header=False, decimal=",", target=None, kinds={})
    assert_same_results(sender, page)
