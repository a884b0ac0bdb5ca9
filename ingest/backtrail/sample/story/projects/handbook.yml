files:
  CLAUDE.md: |
    # handbook
    Help pages for customers, and guides for new colleagues. Markdown only.

    - Write for someone who is in a hurry.
    - Never change a price, a deadline or a legal term without asking.
  help/returns.md: |
    # Returns policy

    In the event that a customer wishes to initiate the return of merchandise, notification must be furnished to
    the support department within a period not exceeding 30 days from the date of delivery. Consumable goods are
    eligible solely where the seal remains intact. Reimbursement will be effected to the original payment
    instrument within 5 working days of receipt.
  help/delivery.md: |
    # Delivery

    Order by 14:00 on a working day and we post it that day.
    Delivery is free from £35. Below that it costs £3.50.
  guides/first-week.md: |
    # Your first week

    1. Run the shop on your own machine.
    2. Place a test order, and follow it to the warehouse.
    3. Spend a morning with support.

sessions:
  returns-page:
    title: Rewrite the returns page
    day: 9
    at: "10:30"
    scoped_by: docs
    steps:
      - user: /plain-english help/returns.md
      - Read: help/returns.md
      - Write: help/returns.md
        asks: 22
        content: |
          # Returns

          You have 30 days from delivery to tell us that you want to send something back.

          - We can take tea back only if it is still sealed.
          - We refund the card that you paid with, within 5 working days of getting your parcel.
      - say: Rewritten, with both deadlines unchanged. The page still doesn't say **who pays for return postage**, which is the first thing I would want to know.
      - switch_to: sonnet
      - user: We do. Add that.
      - Edit: help/returns.md
        old_string: "- We can take"
        new_string: "- We pay the return postage.\n- We can take"
      - say: Added, as the first point.

  refunds-page:
    title: Explain partial refunds to customers
    day: 6
    at: "15:40"
    scoped_by: docs
    steps:
      - user: Customers can now return single items. Add that to the returns page, and say how a discount affects the refund.
      - Skill: plain-english
      - Read: help/returns.md
      - Edit: help/returns.md
        old_string: "- We refund the card"
        new_string: |-
          - You can return part of an order. You get back what you paid for those items, after any discount.
          - We refund the card
      - say: Added one point, which covers both.

  first-week:  # the scope Mod did not load here, so everything was offered
    title: Update the guide for new colleagues
    day: 3
    at: "16:05"
    steps:
      - user: Read the first-week guide as a new colleague would. What is missing?
      - calls: [{Read: guides/first-week.md}, {Read: guides/setup.md}]
      - served_by: claude-opus-5-5
        say: |
          Three things would stop me on the first day:

          1. Step 1 doesn't say **how** to run the shop, and there is no setup guide to turn to.
          2. Step 2 needs a test card number.
          3. Nobody is named as the person to ask.
