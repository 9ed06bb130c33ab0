<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS resends a lost piece of an image only after a heartbeat, which by default comes every 3 s. -->
<profiles xmlns="http://www.eprosima.com">
  <data_writer profile_name="labhand" is_default_profile="true">
    <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
    <times>
      <heartbeatPeriod><sec>0</sec><nanosec>50000000</nanosec></heartbeatPeriod>
    </times>
  </data_writer>
</profiles>
