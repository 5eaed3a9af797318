"""Publishes /clock as a looping recording does: from second 1000 to 1005, at ten times the real rate."""
import itertools
import time

import rclpy
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

rclpy.init()
publisher = rclpy.create_node('simulator').create_publisher(Clock, '/clock', 10)
print('ready')
for tenths in itertools.cycle(range(10000, 10050)):
    publisher.publish(Clock(clock=Time(nanoseconds=tenths * 10**8).to_msg()))
    time.sleep(0.01)
