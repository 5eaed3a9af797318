"""Latches one message on /latched from each of argv[1] nodes, as static transform publishers do."""
import sys

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

rclpy.init()
qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
executor = SingleThreadedExecutor()
for index in range(int(sys.argv[1])):
    node = rclpy.create_node(f'latched_{index}')
    node.create_publisher(String, 'latched', qos).publish(String(data=f'latched {index}'))
    executor.add_node(node)
print('ready')
executor.spin()
