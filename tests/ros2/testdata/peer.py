"""The ROS 2 node /lab/peer, which runs until its input ends. Each line names a client function and its arguments."""
import sys
import threading
import time

import rclpy
from example_interfaces.action import Fibonacci
from example_interfaces.srv import AddTwoInts, Trigger
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import MultiThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_msgs.msg import String

rclpy.init()
node = rclpy.create_node('peer', namespace='lab')
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def repeat(kind, name, qos):
    """Publishes on NAME/again what comes on NAME."""
    node.create_subscription(kind, name, node.create_publisher(kind, name + '/again', qos).publish, qos)


def add(request, response):
    response.sum = request.a + request.b
    return response


def report(_, response):
    response.message = 'long ' * 40000
    return response


def count(goal):
    """An order of 0 waits to be canceled, and one of 1 is aborted."""
    order, sequence = goal.request.order, [0, 1]
    for _ in range(1, order):
        sequence.append(sequence[-1] + sequence[-2])
        goal.publish_feedback(Fibonacci.Feedback(sequence=sequence))
        time.sleep(0.05)
    for _ in range(6000):
        if order != 0 or goal.is_cancel_requested:
            break
        time.sleep(0.01)
    (goal.canceled if goal.is_cancel_requested else goal.abort if order < 2 else goal.succeed)()
    return Fibonacci.Result(sequence=sequence)


def wait(future):
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    done.wait(60)
    return future.result()


def add_with_new_clients(name):
    """Each client calls as soon as it can, so its first request may precede its discovery."""
    sums = []
    for a in range(10):
        client = node.create_client(AddTwoInts, name)
        client.wait_for_service(60)
        sums.append(wait(client.call_async(AddTwoInts.Request(a=a, b=100))).sum)
    return sums


def add_repeatedly(name, base):
    client = node.create_client(AddTwoInts, name)
    client.wait_for_service(60)
    a = int(base)
    return 'right: %d' % sum(wait(client.call_async(AddTwoInts.Request(a=a, b=b))).sum == a + b for b in range(50))


def fetch_report(name):
    client = node.create_client(Trigger, name)
    client.wait_for_service(60)
    return 'words: %d' % wait(client.call_async(Trigger.Request())).message.count('long ')


def send_goal(name, order):
    """A goal with an order of 0 is canceled after its first feedback."""
    client, has_feedback = ActionClient(node, Fibonacci, name), threading.Event()
    client.wait_for_server(60)
    goal = wait(client.send_goal_async(Fibonacci.Goal(order=int(order)), lambda _: has_feedback.set()))
    canceling = wait(goal.cancel_goal_async()).goals_canceling if order == '0' and has_feedback.wait(60) else []
    outcome = wait(goal.get_result_async())
    return f'canceling {len(canceling)} status {outcome.status} {list(outcome.result.sequence)}'


repeat(Image, 'image', 10)
repeat(String, 'sensor', qos_profile_sensor_data)
repeat(String, 'map', latched)
node.create_publisher(String, 'greeting', latched).publish(String(data='from before'))
node.create_service(AddTwoInts, 'add', add)
node.create_service(Trigger, 'report', report)
server = ActionServer(
    node, Fibonacci, 'fibonacci', count, callback_group=ReentrantCallbackGroup(),
    goal_callback=lambda goal: GoalResponse.REJECT if goal.order < 0 else GoalResponse.ACCEPT,
    cancel_callback=lambda _: CancelResponse.ACCEPT)

executor = MultiThreadedExecutor(3)
executor.add_node(node)
threading.Thread(target=executor.spin, daemon=True).start()
print('ready', flush=True)
commands = {f.__name__: f for f in (add_with_new_clients, add_repeatedly, fetch_report, send_goal)}
for line in sys.stdin:
    command, *arguments = line.split()
    print(commands[command](*arguments), flush=True)
