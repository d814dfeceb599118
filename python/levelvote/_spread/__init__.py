"""The spreading of votes along dense paths, to the points that no cluster answers.

Without labels, `terrain` picks `landmarks`, looks at them in two `views` and joins them in a
`graph` for each. With labels, several `experts` score the classes at the landmarks, a `committee`
weighs them, and `rule` turns the result into `probability` and `support`.
"""
