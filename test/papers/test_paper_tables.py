import pytest
from click.testing import CliRunner

from urnet_ros.cli.main import build_app
from urnet_ros.papers import paper_tables


def test_the_command_prints_our_figures_beside_the_papers():
    result = CliRunner().invoke(build_app(), ["papers", "URNet-6", "--runs", "0"])
    *_, added, _, _ = result.output.strip().splitlines()
    name, option, ours, theirs, *_, speed, their_speed = added.split()
    assert (name, option, theirs) == ("urnet-t", "fusion=add", "8.55")
    assert 6 < float(ours) < 9 and (speed, their_speed) == ("-", "129.09")


def test_a_row_is_counted_and_timed():
    (rows,) = paper_tables.read_tables(["urnet-2"]).values()
    ours = paper_tables.costs(rows[0], runs=1, backend="torch")
    assert ours[:2] == pytest.approx(rows[0].paper[:2], rel=0.06)
    assert ours.speed > 0


def test_an_unknown_table_is_refused():
    with pytest.raises(ValueError, match="no table 'urnet-4'; expected one of .*urnet-5"):
        paper_tables.read_tables(["urnet-4"])
