"""The lifecycle node: configuring loads the model, activating subscribes."""

import traceback
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.ros.node.health import Health
from urnet_ros.ros.node.parameters import declare_settings
from urnet_ros.ros.node.pipeline import Pipeline
from urnet_ros.ros.node.publishers import Publishers
from urnet_ros.ros.node.settings import PARAMETERS
from urnet_ros.runtime.model_options import StreamOptions
from urnet_ros.utils.allocator import release_memory

if TYPE_CHECKING:
    from urnet_ros.stream.camera_stream import CameraStream

_WATCH_PERIOD = 0.1  # seconds; also the longest that a signal waits
_REPORT_PERIOD = 0.5
_HUNG_AFTER = 60.0


class SegmentNode(LifecycleNode):
    """Labels a camera's frames. Once `failure` is set, the process should end."""

    def __init__(
        self, make_stream: Callable[..., "CameraStream"], ros_arguments: list[str]
    ) -> None:
        super().__init__("urnet", cli_args=ros_arguments)
        self.settings = declare_settings(self)
        self.failure: Diagnostic | None = None
        self.worker_is_hung = False
        self._make_stream = make_stream
        self._start_error: Diagnostic | None = None
        self._configured: tuple[CameraStream, Publishers] | None = None
        self._pipeline: Pipeline | None = None
        self._health = Health(self)
        self.add_on_set_parameters_callback(self._on_parameters)
        # A steady clock, so that diagnosis goes on while simulated time stands still.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_WATCH_PERIOD, self._watch, clock=steady)
        self.create_timer(_REPORT_PERIOD, self._report, clock=steady)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = _refusing_invalid_transitions(service.callback)

    def start(self) -> None:
        """Configure and activate, as a lifecycle manager would."""
        success = TransitionCallbackReturn.SUCCESS
        if self.trigger_configure() != success or self.trigger_activate() != success:
            self.failure = self._start_error

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Load the model and run it once, so that a fault shows now and not at the first frame."""
        return self._run_transition(self._configure)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Subscribe, and announce the classes."""
        return self._run_transition(self._activate)

    def on_deactivate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        """Unsubscribe, so that not even receiving takes processor time."""
        if self._pipeline and not self._pipeline.close():
            self.worker_is_hung = True
            self._fail("it does not return from a frame")
        self._pipeline = None
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        """Free the model and withdraw the outputs."""
        if self._configured and not self.worker_is_hung:
            # No loop: its variable would keep a part alive while memory is released.
            self._configured[0].close()
            self._configured[1].close()
            self._configured = None
            release_memory()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState | None = None) -> TransitionCallbackReturn:
        """Stop from any state."""
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def _run_transition(self, transition: Callable[[], None]) -> TransitionCallbackReturn:
        """Say why a transition fails, since rclpy swallows its exception."""
        try:
            transition()
        except Exception as error:
            self._start_error = Diagnostic("Cannot start", _described(error))
            self._health.publish_error(self._start_error)
            return TransitionCallbackReturn.FAILURE
        self._start_error = None
        return TransitionCallbackReturn.SUCCESS

    def _configure(self) -> None:
        self.get_logger().info(f"Loading {self.settings.model}")
        stream = self._make_stream(live=True, **asdict(StreamOptions.pick(vars(self.settings))))
        stream.label_set.mask_ids(self.settings.mask_classes)
        stream.segmenter(np.zeros((480, 640, 3), np.uint8), np.full((480, 640), 1000, np.uint16))
        self._configured = stream, Publishers(self)
        if sources := stream.segmenter.info.sources:
            made_from = "; ".join(f"{name} ({terms})" for name, terms in sources.items())
            self.get_logger().info(f"The model was made from: {made_from}")

    def _activate(self) -> None:
        assert self._configured
        stream, publishers = self._configured
        stream.reset()
        self._pipeline = pipeline = Pipeline(self, self.settings, stream, publishers)
        publishers.latch(stream.label_set, self.settings.confidence_threshold)
        topics = " and ".join(image.topic for image in pipeline.inputs.images.values())
        self.get_logger().info(f"Ready: {stream.description}, for {topics}")

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        values = {p.name: p.value for p in parameters if p.name in PARAMETERS}
        try:
            settings = replace(self.settings, **values)
            if self._configured:
                self.settings.check_live_change(settings)
                self._configured[0].label_set.mask_ids(settings.mask_classes)
        except ValueError as error:
            self.get_logger().warning(f"Parameter refused: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        if pipeline := self._pipeline:
            pipeline.apply(settings)
            if "confidence_threshold" in values:
                pipeline.publishers.latch(pipeline.stream.label_set, settings.confidence_threshold)
        return SetParametersResult(successful=True)

    def _watch(self) -> None:
        if not (pipeline := self._pipeline):
            return
        if error := pipeline.worker.error:
            self._fail(_described(error), is_back_end=_raised_in_back_end(error))
        elif pipeline.worker.busy_for > _HUNG_AFTER:
            self._fail(f"it has not returned from a frame for {_HUNG_AFTER:.0f} s")
        # Asking the graph is slow, so inputs that have a publisher keep to the report's pace.
        for subscription in pipeline.inputs.subscriptions:
            if not subscription.publishers:
                subscription.follow_publishers()

    def _report(self) -> None:
        if self._pipeline:
            for subscription in self._pipeline.inputs.subscriptions:
                subscription.follow_publishers()
            self._health.report(self._pipeline)
        elif self._start_error:
            self._health.publish_error(self._start_error)
        else:
            state = "inactive" if self._configured else "unconfigured"
            self._health.publish(f"Not active: the node is {state}, and waits for a transition")

    def _fail(self, cause: str, is_back_end: bool = True) -> None:
        if not self.failure:
            if is_back_end:
                self.failure = Diagnostic("Back end failed", f"{cause}. The node stops.")
            else:
                self.failure = Diagnostic("Internal error", f"{cause}. The node stops.")
            self._health.publish_error(self.failure)


def _raised_in_back_end(error: Exception) -> bool:
    """Whether it came from running the network, and not from the steps around that."""
    return any(frame.name == "_infer" for frame in traceback.extract_tb(error.__traceback__))


def _described(error: Exception) -> str:
    is_explained = isinstance(error, ValueError | OSError)
    return str(error) if is_explained else f"{type(error).__name__}: {error}"


def _refusing_invalid_transitions(change_state: Callable[[Any, Any], Any]) -> Any:
    """Answer no where rclpy would raise and end the node, as when asked to activate twice."""

    def guarded(request: Any, response: Any) -> Any:
        try:
            return change_state(request, response)
        except RuntimeError:
            response.success = False
            return response

    return guarded
