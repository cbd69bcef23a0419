"""`report.html`: its template and its plots."""
