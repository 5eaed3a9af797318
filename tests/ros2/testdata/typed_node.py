"""The ROS 2 node /typed, which runs until its input ends.

For each input line "NODE TYPE_HASH" it prints how that node's description of the type compares with its own.
"""
import sys
import threading

import rclpy
from example_interfaces.action import Fibonacci
from example_interfaces.msg import WString
from example_interfaces.srv import AddTwoInts
from rcl_interfaces.msg import Log, ParameterDescriptor
from rclpy.action import ActionServer
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Int32
from type_description_interfaces.srv import GetTypeDescription

rclpy.init()
node = rclpy.create_node('typed')
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def add(request, response):
    response.sum = request.a + request.b
    return response


def count(goal):
    goal.succeed()
    return Fibonacci.Result(sequence=list(range(goal.request.order)))


def request_description(node_name, type_hash):
    """Repeats the call, since rmw_fastrtps drops a reply to a client that it has not yet discovered."""
    client = node.create_client(GetTypeDescription, node_name + '/get_type_description')
    client.wait_for_service(60)
    for _ in range(12):
        done = threading.Event()
        future = client.call_async(GetTypeDescription.Request(type_hash=type_hash))
        future.add_done_callback(lambda _, done=done: done.set())
        if done.wait(5):
            return future.result()
    raise TimeoutError(node_name)


def compare_descriptions(node_name, type_hash):
    ours, theirs = request_description('/typed', type_hash), request_description(node_name, type_hash)
    source_names = [[source.type_name for source in reply.type_sources] for reply in (ours, theirs)]
    if (ours.successful, ours.type_description, source_names[0]) != (theirs.successful, theirs.type_description, source_names[1]):
        return f'expected {ours}, actual {theirs}'
    return 'equal ' + (ours.type_description.type_description.type_name or 'refusals')


for kind, name in ((Int32, 'number'), (WString, 'wide')):
    node.create_subscription(kind, name, node.create_publisher(kind, name + '/again', latched).publish, latched)
node.create_publisher(ParameterDescriptor, 'descriptor', latched).publish(ParameterDescriptor(name='speed', read_only=True))
node.create_subscription(Log, 'log', lambda log: print('log', log.level, log.msg, flush=True), 10)
node.create_service(AddTwoInts, 'add', add)
server = ActionServer(node, Fibonacci, 'fibonacci', count)

threading.Thread(target=rclpy.spin, args=(node,), daemon=True).start()
print('ready', flush=True)
for line in sys.stdin:
    print(compare_descriptions(*line.split()), flush=True)
