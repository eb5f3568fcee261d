"""Small tools that every layer may use: safe files, limits on input, and how commands end."""
