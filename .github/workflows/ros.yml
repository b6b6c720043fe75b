# Builds with colcon and runs every test, those of the launch files included, on ROS 2 from apt.
name: ROS 2

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container: ros:${{ matrix.distro }}-ros-base
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    defaults:
      run:
        shell: bash
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/urnet_ros
          persist-credentials: false
      - name: Install
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src -y
          src/urnet_ros/scripts/setup dev
      - name: Build with colcon
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build
          source install/setup.bash
          ros2 launch urnet_ros segment.launch.py --show-args
          ros2 run urnet_ros urnet demo --seconds 1
      - name: Test
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          python3 -c "import launch_ros, launch_testing"  # or their tests would be skipped
          src/urnet_ros/scripts/test --numprocesses 2 --dist loadfile
