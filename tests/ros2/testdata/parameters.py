"""rclpy's side of parameters_test.go. The first argument selects a function."""
import json
import sys

import rclpy
from rcl_interfaces.msg import IntegerRange, ParameterDescriptor, ParameterEvent
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.parameter_client import AsyncParameterClient
from rclpy.qos import qos_profile_parameter_events


def serve():
    """Runs /lab/tuned, which has a parameter of each type."""
    node = rclpy.create_node('tuned', namespace='lab')
    node.declare_parameter('count', 2, ParameterDescriptor(
        description='Even', integer_range=[IntegerRange(from_value=0, to_value=10, step=2)]))
    node.declare_parameter('port', '010', ParameterDescriptor(read_only=True))
    node.declare_parameter('unset', Parameter.Type.INTEGER)
    node.declare_parameters('', [
        ('pid.gain', 1.0), ('key', [b'\x00', b'\xff']), ('flags', [True]), ('ids', [1, -2]),
        ('weights', [1e21, 0.5]), ('names', ['a, b', 'y'])])
    print('ready')
    rclpy.spin(node)


def call():
    """Uses each service of /driver, and prints the replies."""
    node = rclpy.create_node('caller')
    events = []
    subscription = node.create_subscription(
        ParameterEvent, '/parameter_events', lambda e: e.node == '/driver' and events.append(e), qos_profile_parameter_events)
    client = AsyncParameterClient(node, '/driver')
    assert client.wait_for_services(60)

    def wait(future):
        rclpy.spin_until_future_complete(node, future, timeout_sec=60)
        return future.result()

    print(wait(client.list_parameters(['pid'], 1)).result.names)
    print([parameter_value_to_python(v) for v in wait(client.get_parameters(['pid.gain', 'names'])).values])
    print(list(wait(client.get_parameter_types(['pid.gain', 'names'])).types))
    print(wait(client.describe_parameters(['pid.gain'])).descriptors[0].floating_point_range[0].to_value)
    print(wait(client.set_parameters_atomically([Parameter('names', value=['x']), Parameter('pid.gain', value=9.0)])).result.successful)
    # A volatile subscription misses the events before the publisher has discovered it, so the change is repeated.
    for _ in range(60):
        results = wait(client.set_parameters([Parameter('pid.gain', value=2.0), Parameter('missing', value=1)])).results
        rclpy.spin_once(node, timeout_sec=1)
        if events:
            break
    print([result.successful for result in results])
    print([(p.name, p.value.double_value) for p in events[0].changed_parameters])
    node.destroy_subscription(subscription)


def print_overrides():
    """Prints, as JSON, the type code and value that rcl gives each override of /robot/cam."""
    node = rclpy.create_node('cam', namespace='robot', automatically_declare_parameters_from_overrides=True)
    parameters = node.get_parameters_by_prefix('').values()
    print(json.dumps({p.name: {'Type': p.type_.value, 'Value': p.value} for p in parameters}, default=list))


rclpy.init()
globals()[sys.argv[1]]()
