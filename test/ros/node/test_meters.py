from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.ros.node.meters import Meter, RecentDiagnostics, Throttle


def test_a_meter_tells_the_recent_rate_and_the_silence():
    meter = Meter(0)
    for n in range(80):
        meter.add(n / 8, n)
    assert (meter.rate(9.9), meter.count, meter.values(12.8)) == (8, 80, [79])
    assert (meter.rate(20), meter.silence(20)) == (0, 10.125)


def test_recent_findings_are_few_and_fade():
    recent = RecentDiagnostics()
    for word in "abcdefg":
        recent.add(0, Diagnostic("Fault", word))
    assert [diagnostic.detail for diagnostic in recent.current(1)] == list("gfed")
    assert recent.current(10) == []


def test_the_throttle_repeats_a_fault_rarely_and_hides_no_other():
    throttle = Throttle()
    first, again, other = (Diagnostic("Fault", text) for text in ("for 2 s", "for 3 s", "another"))
    assert throttle.due(0, [first]) == [first]
    assert throttle.due(1, [again, other]) == [other]
    assert throttle.due(10.5, [again, other]) == [again]
