<vector xmlns:android="http://schemas.android.com/apk/res/android"
    android:width="48dp" android:height="48dp" android:viewportWidth="8" android:viewportHeight="8">
    <path android:fillColor="#26A69A" android:pathData="M0,0h8v8h-8z" />
    <path android:fillColor="#004D40" android:pathData="M0,1h1v1h-1z M2,0h1v1h-1z M3,2h1v1h-1z M1,3h1v1h-1z M2,5h1v1h-1z M0,6h1v1h-1z M3,7h1v1h-1z" />
</vector>
