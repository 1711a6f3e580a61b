"""Weighted survival trees and their ensemble."""
