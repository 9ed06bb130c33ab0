# Why a goal was aborted. Both are empty on success.
string reason
string message
