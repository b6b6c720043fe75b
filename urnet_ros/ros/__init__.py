"""The only code that imports rclpy."""
