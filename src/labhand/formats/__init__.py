"""Other people's file formats. Their units and conventions end here."""
