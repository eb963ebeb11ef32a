"""The one run from inputs to results: find, load, cut, recognise, decode, render, write."""
