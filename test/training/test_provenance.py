import pytest

from urnet_ros.runtime import weights
from urnet_ros.training.provenance import sources_of


@pytest.mark.parametrize("model", weights.shipped())
def test_each_shipped_model_passes_on_that_it_is_not_commercial(model):
    assert sources_of(model)[f"urnet_ros's {model}"].startswith("non-commercial")
