"""Choosing a teacher's student, and measuring it against the teacher."""
