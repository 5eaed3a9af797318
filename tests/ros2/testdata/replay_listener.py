"""Prints the topic and the text of each message, and its simulated time for each line of input."""
import sys
import threading

import rclpy
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

rclpy.init()
node = rclpy.create_node('replay_listener', parameter_overrides=[Parameter('use_sim_time', value=True)])
profiles = {
    'reliable': QoSProfile(depth=10),
    'best_effort': QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT),
    'latched': QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}
for topic, profile in profiles.items():
    node.create_subscription(String, topic, lambda message, topic=topic: print(topic, message.data), profile)
threading.Thread(target=rclpy.spin, args=[node], daemon=True).start()
print('ready')
for _ in sys.stdin:
    print(node.get_clock().now().nanoseconds)
