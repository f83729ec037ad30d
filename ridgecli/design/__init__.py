"""The blocks of terms that columns become."""
