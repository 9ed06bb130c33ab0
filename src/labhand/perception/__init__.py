"""From depth images to segments and poses."""
