"""`report.html`"""
