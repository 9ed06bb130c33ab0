import pytest

pytest.importorskip("labhand_ros", reason="run the tests with ./labhand test, which builds the ROS interfaces")
