"""The MuJoCo cell behind the device protocols, and its referee."""
