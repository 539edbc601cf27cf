from aixi.core.markup import format_text_table


def test_text_table_aligns_wide_characters_and_escapes_control_codes():
    actual = format_text_table(["name", "n"], [["迷路迷", 1], ["[b]\x1b", 22]])
    assert actual.splitlines() == ["name     n", "迷路迷   1", "[b]\\x1b  22"]
